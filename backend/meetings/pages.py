from backend.core.pages import action_page
from backend.meetings import actions

urlpatterns = [*map(action_page, (*actions.ON_CASES, *actions.ON_MEETINGS))]
