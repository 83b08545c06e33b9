from backend.patients.happenings import Happening


class HomeReadingSent(Happening):
    code = "home_reading_send"


class HomeReadingAnswered(Happening):
    code = "home_reading_answer"
