"""The exception of an action that failed."""


class JobError(RuntimeError):
    """An action failed. For a function's exception, the message has the record and the traceback.

    `status` is that of the millrace program: 1 for a failure, 2 for bad usage or unusable input,
    and 75 for a job that was stopped and can resume.
    """

    __module__ = "millrace"

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status
