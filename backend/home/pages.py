from backend.core.pages import action_page
from backend.home.actions import AnswerHomeReading

urlpatterns = [action_page(AnswerHomeReading)]
