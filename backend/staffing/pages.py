from backend.core.pages import action_page
from backend.staffing import actions

urlpatterns = [
    action_page(actions.CreateStaff),
    action_page(actions.EditStaff),
    action_page(actions.ResetStaff),
    action_page(actions.RemoveStaff),
    action_page(actions.AddMember),
    action_page(actions.RemoveMember),
    action_page(actions.CreateGroup),
    action_page(actions.EditGroup),
    action_page(actions.SetOnCall),
    action_page(actions.OfferHandover),
    action_page(actions.AcceptHandover),
    action_page(actions.RefuseHandover),
    action_page(actions.StartShift),
    action_page(actions.EndShift),
]
