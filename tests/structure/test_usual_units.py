import subprocess
import sys

import pytest

from twin.units import USUAL_SCALES, _by_pint, conversion


@pytest.mark.parametrize("si_unit", USUAL_SCALES)
def test_the_usual_units_convert_as_pint_has_them(si_unit):
    for unit in (si_unit, *USUAL_SCALES[si_unit]):
        assert conversion(unit, si_unit) == _by_pint(unit, si_unit)


def test_the_examples_load_without_pint():
    code = "import sys, twin, twin.examples; twin.load_site(twin.examples.SITE); sys.exit('pint' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
