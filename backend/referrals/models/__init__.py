from backend.referrals.models.meeting import Case, Meeting
from backend.referrals.models.referral import SHEET_FIELDS, Bed, BedKind, Entry, Opinion, Referral

__all__ = ["SHEET_FIELDS", "Bed", "BedKind", "Case", "Entry", "Meeting", "Opinion", "Referral"]
