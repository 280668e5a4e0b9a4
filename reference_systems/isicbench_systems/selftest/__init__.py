"""The reference systems' part of `isicbench selftest`."""

from isicbench_systems.selftest import explainers, speakers, vision

CASES = [*vision.CASES, *speakers.CASES, *explainers.CASES]
TIMINGS = [*speakers.TIMINGS, *explainers.TIMINGS]
