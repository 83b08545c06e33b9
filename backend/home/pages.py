from backend.core.pages import action_page
from backend.home import actions, letter_actions, plan_actions

urlpatterns = [
    action_page(actions.AnswerHomeReading),
    action_page(actions.TakeReading),
    action_page(letter_actions.Discharge),
    action_page(letter_actions.CorrectLetter),
    action_page(letter_actions.WithdrawLetter),
    action_page(plan_actions.StartPlan),
    action_page(plan_actions.EditPlan),
    action_page(plan_actions.EndPlan),
    action_page(actions.SendMessage),
    action_page(actions.AnswerMessage),
]
