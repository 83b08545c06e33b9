from backend.patients.happenings import Happening


class PassIssued(Happening):
    code = "pass_issue"


class PassRevoked(Happening):
    code = "pass_revoke"
