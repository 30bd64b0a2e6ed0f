"""How far a folder can be trusted, in plain words."""

from typing import NamedTuple

from tiltyard.pages.viewer.folders import Folder, State

_WORDS: dict[State, tuple[str, str, str]] = {
    "plain": ("", "", ""),
    "checking": ("Checking the logs", "", ""),
    "verified": ("Verified by replay", "good", ""),
    "inexact": (
        "Drifted in replay",
        "warn",
        "Some logs come from other versions or another platform, and replay differently here. "
        "The scores shown are those of this replay.",
    ),
    "unverified": (
        "Not verified",
        "bad",
        "Replaying the logs does not give the stored result, so these scores cannot be trusted.",
    ),
    "unchecked": (
        "Not checked",
        "warn",
        "The logs could not be replayed, so these are the stored scores, without any check.",
    ),
    "damaged": ("Damaged", "bad", "The result files cannot be read."),
    "unfinished": (
        "Unfinished",
        "warn",
        "This run is still being judged, or was stopped. To resume it, repeat its command.",
    ),
    "broken": ("Could not start", "bad", "The submission could not start, and so has no score."),
}


class Status(NamedTuple):
    """What a page says of its folder.

    Attributes:
        is_audited: The record that is shown follows from the logs.
        address: Where the browser asks for the latest `version`, to learn of a change.
    """

    label: str
    tone: str
    advice: str
    reasons: list[str]
    is_audited: bool
    version: str = ""
    address: str = ""

    @classmethod
    def of(cls, folder: Folder, *, gives_reasons: bool) -> "Status":
        """Describe a folder. The reasons may name a task, or quote a policy."""
        findings, (done, total) = folder.findings, folder.progress
        label, tone, advice = _WORDS[findings.state]
        if findings.state in ("checking", "unfinished") and done:
            label += f": {done:,}" + f" of {total:,}" * bool(total)
            label += " played" * (findings.state == "unfinished")
        # A page need not give away where the folder lies on this machine.
        reasons = [each.replace(f"{folder.root}/", "") for each in findings.reasons * gives_reasons]
        return cls(
            label, tone, advice, reasons, findings.state in ("verified", "inexact", "unverified")
        )
