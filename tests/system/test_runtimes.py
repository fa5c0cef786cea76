"""What docs/mpi.md says of each MPI and transport. MILLRACE_MPI chooses the MPI."""

import collections
import os
import random
import re
import signal
from pathlib import Path

import pytest

from faults import PACED, Job, cases, dawdle, fault, own_lines
from launch import BUILD, IS_MPICH, PROGRAMS, living_processes, slow, wait_until
from results import read_rows

# Open MPI takes UCX only for InfiniBand, unless it is told otherwise.
ANY_UCX = {"OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any", "UCX_TLS": "sm,self"}
TRANSPORTS = {"ucx": {"MPIR_CVAR_CH4_NETMOD": "ucx", "OMPI_MCA_pml": "ucx", **ANY_UCX}}
if IS_MPICH:
    TRANSPORTS["ofi"] = {"MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp",
                         "FI_TCP_IFACE": "lo", "MPIR_CVAR_NOLOCAL": "1"}
FAKE_RDMA = ["env", f"LD_PRELOAD={PROGRAMS}/tests/programs/libfake_rdma.so",
             f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"]
ADVICE = "; this MPI cannot go on without it, but --ranks would launch again"
# Longer than any test waits, so that a kill must be noticed without it.
PATIENT = ["--worker-timeout", 600]


@pytest.fixture(params=TRANSPORTS)
def transport(request, monkeypatch):
    """One under which a launch does not survive a loss."""
    for name, value in TRANSPORTS[request.param].items():
        monkeypatch.setenv(name, value)
    return request.param


def test_the_transport_prints_nothing_among_the_rows(millrace, transport):
    Path("in.txt").write_text("b a b\n")
    done = millrace("wordcount", "in.txt", "--ranks", 2, env={"UCX_MISSPELT": "1"})
    assert done.stdout == b"a\t1\nb\t2\n"
    assert transport != "ucx" or re.search(r"UCX +WARN .*UCX_MISSPELT", done.stderr)


@cases("place, action",
       [(place, action) for place in ["map", "shuffle", "reduce"]
        for action in ["kill", "crash", "freeze", "freeze-host"]],
       [("map", "crash"), ("shuffle", "kill")])
def test_a_loss_ends_the_launch(program, transport, place, action):
    job = Job(program)
    job.start(*(["--worker-timeout", 2] if "freeze" in action else PATIENT), ranks=3,
              faults=[fault(place, action, rank=2, skip=int(place == "shuffle")), *PACED])
    said = job.wait(1)
    assert not Path(job.output).exists()
    if place == "shuffle":  # the transport may abort any rank that was reading from the dead one
        assert re.search(r"rank \d", own_lines(said)[0])
    else:
        assert re.fullmatch(f"millrace: lost rank 2: it .*{ADVICE}", said[0])
        assert not any("backtrace" in line for line in said)


@pytest.mark.parametrize("rank", [0, 1])
def test_ranks_launches_again_after_a_loss(program, transport, rank):
    job = Job(program)
    job.start("--ranks", 3, *PATIENT, ranks=None, faults=[fault("reduce", "kill", rank), *PACED])
    [line] = own_lines(job.succeed())
    assert re.fullmatch(f"millrace: .*rank {rank}.* killed by signal 9.*launching again.*", line)
    assert job.stats["relaunches"] == 1


def test_a_loss_during_the_commit_keeps_the_result(program, transport):
    if transport == "ofi":
        pytest.skip("libfabric never returns from a send to a dead rank")
    job = Job(program).start(*PATIENT, ranks=3, faults=[fault("commit", "wait", rank=0)])
    job.reached("0-0")
    job.signal_rank(2)
    job.running.wait_for("lost rank 2")
    job.release("0-0")
    job.succeed()


def test_a_death_before_mpi_starts_ends_the_launch(program):
    said = Job(program).start(*PATIENT, ranks=3, faults=[fault("init", "kill", rank=1)]).fail()
    assert said == ["millrace: before the job began, a rank was killed by signal 9 (Killed)"]


def test_ranks_end_when_their_launcher_dies_in_start_up(program):
    job = Job(program).start(ranks=1, faults=[fault("init", "hang")])
    rank = job.reached("0-0")
    parents = {pid: parent for pid, parent, _ in living_processes()}
    os.kill(parents[parents[rank]], signal.SIGKILL)
    wait_until(lambda: not {rank, parents[rank]} & {pid for pid, _, _ in living_processes()})


def test_the_loss_of_rank_0_is_status_1_and_one_line(program, transport):
    job = Job(program).start(*PATIENT, ranks=2, faults=[fault("map", "kill", rank=0), *PACED])
    [line] = job.fail()
    assert "rank 0 was killed" in line
    assert job.running.stdout == b""


def test_a_task_that_never_ends_does_not_spoil_the_exit_status(program):
    """Its backup wins, and its rank exits without running exit handlers."""
    Job(program).start(ranks=3, faults=[fault("map", "hang", task=1), *PACED]).succeed()


def test_sighup_stops_the_job(program, transport):
    job = Job(program).start(ranks=2, faults=[fault("map", "hang", times=100)])
    job.reached("0-0")
    job.signal_rank(0, signal.SIGHUP)
    assert job.fail() == ["millrace: stopped by signal 1 (Hangup)"]


def test_sigusr1_to_the_launcher_saves_the_work_with_status_75(program, transport):
    job = Job(program)
    options = ["--checkpoint", "saved", "--no-backup-tasks"]
    job.start(*options, ranks=2, faults=[fault("map", "sleep", skip=1), dawdle("map", 0.5)])
    job.reached("0-0")
    job.running.send_signal(signal.SIGUSR1)
    assert "the same command resumes" in job.fail(75)[0]
    job.start(*options, ranks=None).succeed()
    assert job.stats["map_tasks_resumed"] > 0


@pytest.mark.skipif(IS_MPICH, reason="Open MPI's own setting")
def test_fault_tolerance_does_not_turn_off_the_fast_network(program, monkeypatch):
    """The job would survive if it had been moved to ob1."""
    # Debian leaves UCX out. Either setting also keeps Millrace from choosing for a single node.
    unchosen = {"OMPI_MCA_pml": "^cm"} if PROGRAMS == BUILD else {"OMPI_MCA_btl": "self,sm"}
    for name, value in {**ANY_UCX, **unchosen}.items():
        monkeypatch.setenv(name, value)
    job = Job(program)
    job.start(*PATIENT, ranks=2, prefix=FAKE_RDMA, faults=[fault("map", "kill", rank=1), *PACED])
    assert job.fail()[0].endswith(ADVICE)


@pytest.mark.parametrize("lines, options", [
    (20_000, []), pytest.param(600_000, ["--memory", "32M", "--reducers", 5], marks=slow)])
def test_isolated_tasks_need_no_page_that_mpi_has_used(millrace, lines, options):
    """The list of these files is too long for one fragment."""
    chance = random.Random(1)
    words = [b"%040d" % chance.randrange(10 * lines) for _ in range(lines)]
    Path("in").mkdir()
    for number in range(40):
        Path("in", f"{number:0200}").write_bytes(b"\n".join(words[number::40]))
    millrace("wordcount", "in", "-o", "out", "--isolate", *options, ranks=3, prefix=FAKE_RDMA)
    assert read_rows("out") == sorted(collections.Counter(words).items())
