"""Chest CT analysis on an ordinary CPU: `analyse` takes a scan and returns `Findings`."""

from inference.codes.limits import Limit
from inference.codes.refusals import Refusal
from inference.findings import Findings
from inference.pipeline import analyse
from inference.staging.rule import Stage
from inference.writing.outputs import write_outputs

__all__ = ["Findings", "Limit", "Refusal", "Stage", "analyse", "write_outputs"]
