"""The start script says why it cannot install, before it tries."""

import pytest

from scripts.systems import refusal


@pytest.mark.parametrize(
    ("system", "said"),
    [
        (((3, 9), "Darwin", "arm64", "15.1"), "Python 3.11 to 3.13"),
        (((3, 14), "Linux", "x86_64", "2.36"), "no build for Python 3.14"),
        (((3, 12), "Darwin", "arm64", "14.7.1"), "macOS 15.0 or later"),
        (((3, 12), "Darwin", "x86_64", "15.1"), "macOS on x86_64"),
        (((3, 12), "Linux", "x86_64", "2.17"), "glibc 2.28 or later"),
        (((3, 12), "Linux", "x86_64", ""), "glibc 2.28 or later"),
        (((3, 12), "Windows", "ARM64", ""), "Windows on ARM64"),
    ],
)
def test_a_system_without_wheels_is_refused_with_the_reason(system, said):
    assert said in refusal(*system)


@pytest.mark.parametrize(
    "system",
    [
        ((3, 13), "Darwin", "arm64", "26"),
        ((3, 11), "Darwin", "arm64", "15"),
        ((3, 11), "Linux", "aarch64", "2.28"),
        ((3, 12), "Windows", "AMD64", ""),
    ],
)
def test_the_named_systems_pass(system):
    assert refusal(*system) == ""
