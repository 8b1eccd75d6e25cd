"""Moments at which the observer could lose an access or show itself."""
import pytest

from sample_tree import plant

SWAPS = 150


@pytest.fixture
def edges(programs, workspace):
    plant(workspace, {"subject": "", "directory/file": "", "other/file": "", "link": "->other"})
    return programs("observed_edges")


@pytest.mark.parametrize("scenario", ["bad-pointers", "counter"])
def test_blocked_and_ignored_sigsegv_stays_so(weir, edges, scenario):
    bare = weir.bare(edges, scenario).stdout
    assert bare.endswith(" 1 1\n")
    assert weir.watch(edges, scenario).stdout == bare


def test_open_in_which_a_process_is_killed_is_reported(weir, edges):
    result = weir.watch(edges, "killed")
    if result.stdout:
        pytest.skip("this file system has no leases")
    (access,) = result.report.accesses("subject", kind="read", process=2)
    assert access["count"] == 1


def test_look_just_after_another_processs_rename_sees_it(weir, edges):
    found = weir.watch(edges, "swaps").report.local(operation="access")
    assert {path for _, path in found if "after-" in path} == {
        f"{'directory' if swap % 2 else 'other'}/after-{swap}" for swap in range(SWAPS)}
