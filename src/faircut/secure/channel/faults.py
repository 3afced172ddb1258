"""The causes of an aborted run. A fault is sent as two small integers, so it carries no data."""

from enum import IntEnum

from faircut.core.errors import FaircutError


class Fault(IntEnum):
    ABORTED = 0
    DISCONNECTED = 1
    TIMED_OUT = 2
    MALFORMED = 3
    ABSENT = 4
    WRONG_CERTIFICATE = 5
    STUDY_MISMATCH = 6
    CERTIFICATE_REJECTED = 7
    REPEATED_UPLOAD = 8
    UNION_OVERFLOW = 9


_MESSAGES = {
    Fault.ABORTED: "aborted the run; only its own output has the reason",
    Fault.DISCONNECTED: "closed its connection",
    Fault.TIMED_OUT: "did not respond within the study's timeout",
    Fault.MALFORMED: "sent a malformed message",
    Fault.ABSENT: "did not connect in time",
    Fault.WRONG_CERTIFICATE: "presented a certificate that is not the one in the study",
    Fault.STUDY_MISMATCH: "has a different study or protocol version",
    Fault.CERTIFICATE_REJECTED: "rejected the certificate that was presented to it",
    Fault.REPEATED_UPLOAD: "sent its data again after the run had started",
    Fault.UNION_OVERFLOW: "found that the members have more distinct ids than --max-union",
}


class MemberError(FaircutError):
    """A member has aborted the run.

    Attributes
    ----------
    member : int
        Its index in the study.
    fault : Fault
    """

    def __init__(self, member: int, name: str, fault: Fault, detail: str = "") -> None:
        super().__init__(f"{name} {_MESSAGES[fault]}{detail}.")
        self.member, self.fault = member, fault
