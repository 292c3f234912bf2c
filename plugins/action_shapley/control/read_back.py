"""Compares the setting in force with what the controller last set."""

from action_shapley.control import limits
from action_shapley.control.memory import Memory
from action_shapley.control.reading import InForce
from action_shapley.report.wording import setting
from action_shapley.study.schema import Study


def read_back(study: Study, memory: Memory, in_force: InForce) -> Memory:
    """Confirms a write that shows, and stops for one that never does, or for a move that was not ours."""
    known, write, hosts = memory.setting, memory.pending, in_force.hosts
    if known is None or set(known) != set(study.knobs):
        return memory.model_copy(update={"setting": hosts[0] if len(hosts) == 1 else None, "pending": None})
    for read in hosts:
        if not limits.is_between(study, read, known, write.knobs if write else known):
            return _stopped(memory, f"something else set {setting(read)}; this controller left {setting(known)}")
    if not write or in_force.at <= write.at:
        return memory
    if not any(limits.differing(study, read, write.knobs) for read in hosts):
        moved = {name: write.at for name in known if known[name] != write.knobs[name]}
        confirmed = {"setting": write.knobs, "pending": None, "changed_at": memory.changed_at | moved}
        return memory.model_copy(update=confirmed)
    if in_force.at - write.at <= study.control.read_back:
        return memory
    if write.acknowledged or any(limits.differing(study, read, known) for read in hosts):
        return _stopped(memory, f"{setting(write.knobs)} was written, but the source still reads {setting(hosts[0])}")
    return memory.model_copy(update={"pending": None})


def is_waiting(study: Study, memory: Memory, in_force: InForce) -> bool:
    """A write that failed and left no trace may be tried again. Any other must show first."""
    if not memory.pending or not memory.setting:
        return False
    has_moved = any(limits.differing(study, read, memory.setting) for read in in_force.hosts)
    return memory.pending.acknowledged or has_moved or in_force.at <= memory.pending.at


def _stopped(memory: Memory, why: str) -> Memory:
    return memory.model_copy(update={"stopped": why})
