from backend.core.pages import action_page
from backend.home import actions

urlpatterns = [
    action_page(actions.AnswerHomeReading),
    action_page(actions.TakeReading),
    action_page(actions.Discharge),
    action_page(actions.CorrectLetter),
    action_page(actions.WithdrawLetter),
    action_page(actions.StartPlan),
    action_page(actions.EditPlan),
    action_page(actions.EndPlan),
    action_page(actions.SendMessage),
    action_page(actions.AnswerMessage),
]
