from backend.core.pages import action_page
from backend.pathway import actions

urlpatterns = [
    action_page(actions.MergePatient),
    action_page(actions.UndoMerge),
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
]
