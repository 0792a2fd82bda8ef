"""Windows has no process groups. A job holds a program and all that it starts, and ends with mcpctl."""

import sys

assert sys.platform == "win32"

import psutil  # noqa: E402
import pywintypes  # noqa: E402
import win32api  # noqa: E402
import win32con  # noqa: E402
import win32job  # noqa: E402

# A program must be started with this flag, or its first children could be out before it is in the job.
SUSPENDED: int = win32con.CREATE_SUSPENDED


class Job:
    def __init__(self, pid: int) -> None:
        """Takes a suspended process in, and lets it run."""
        process = psutil.Process(pid)
        try:
            self._handle: int = win32job.CreateJobObject(None, "")  # type: ignore[func-returns-value, assignment]
            kind = win32job.JobObjectExtendedLimitInformation
            limits = win32job.QueryInformationJobObject(self._handle, kind)
            # A child that asks to leave may, as it may leave a process group.
            limits["BasicLimitInformation"]["LimitFlags"] = (
                win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | win32job.JOB_OBJECT_LIMIT_BREAKAWAY_OK
            )
            win32job.SetInformationJobObject(self._handle, kind, limits)
            rights = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE
            win32job.AssignProcessToJobObject(self._handle, win32api.OpenProcess(rights, False, pid))
        except pywintypes.error as error:
            process.kill()
            raise OSError(error.winerror, error.strerror) from error
        process.resume()

    def end(self) -> None:
        win32job.TerminateJobObject(self._handle, 1)
