"""The forms of a referral: its sheet, its moves and its discussion."""

from backend.referrals.actions import moves, sheet

# Those whose service returns the referral
ON_REFERRALS = (
    *(sheet.DraftReferral, sheet.RedirectReferral, sheet.SaveDraft, sheet.SendReferral),
    *(moves.Acknowledge, moves.TakeOver, moves.Accept, moves.HoldBed, moves.Advise),
    *(moves.Decline, moves.Depart, moves.Arrive, moves.Cancel),
)
