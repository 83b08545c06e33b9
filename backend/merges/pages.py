from backend.core.pages import action_page
from backend.merges import actions

urlpatterns = [action_page(actions.MergePatient), action_page(actions.UndoMerge)]
