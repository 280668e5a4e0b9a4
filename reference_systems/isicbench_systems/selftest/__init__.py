"""The reference systems' part of `isicbench selftest`."""

from isicbench_systems.selftest import explainers, speakers, transformer, vision

CASES = [*vision.CASES, *speakers.CASES, *transformer.CASES, *explainers.CASES]
TIMINGS = [*speakers.TIMINGS, *transformer.TIMINGS, *explainers.TIMINGS]
