import pytest

from dl2g_plugin.errors import InputError
from dl2g_plugin.synthesis.flare.lens import Lens, Surface
from dl2g_plugin.synthesis.flare.prescriptions import read_lens

TABLE = "radius,thickness,index,abbe,semi_diameter\nstop,5,,,4\n60,4.5,1.52,64,15\n-400,,,,15\n"
LENS = Lens("mine", (Surface(0, 5, 4), Surface(1 / 60, 4.5, 15, 1.52, 64), Surface(-1 / 400, 0, 15)), 0)

SAVED = {
    "plain": TABLE.encode(),
    "BOM and CRLF": TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": TABLE.replace("\n", "\r").encode(),
    "spaces and blank lines": ("\n" + TABLE.replace(",", " , ").replace("\n", " \n\n,,,,\n")).encode(),
    "comments in another encoding": f"# Angénieux, 1955\n{TABLE.rstrip()} # arrière".encode("cp1252"),
    "decimal commas": TABLE.replace(",", ";").replace(".", ",").encode(),
    "UTF-16 with tabs": TABLE.replace(",", "\t").encode("utf-16"),
    "quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in TABLE.splitlines()).encode(),
    "trailing commas": TABLE.replace("\n", ",\n").encode(),
    "typeset": TABLE.replace("-", "\N{MINUS SIGN}").replace("semi_d", "Semi-d").replace("stop", "STOP").encode(),
    "aligned symbols": b"Row sd  R    t   n_d  V_d\n1 4 stop 5 - -\n2 15 60 4.5 1.52 64\n3 15 -400 BFD air -",
    "air as 1": TABLE.replace("-400,,,", "-400,98,1.0,0").encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_files_are_read_as_people_save_them(how, tmp_path):
    (tmp_path / "mine.csv").write_bytes(SAVED[how])
    assert read_lens(tmp_path / "mine.csv") == LENS


@pytest.mark.parametrize("radius", ["flat", "Infinity", "0"])
def test_flat_surfaces(radius, tmp_path):
    (tmp_path / "mine.csv").write_text(TABLE.replace("-400", radius))
    assert read_lens(str(tmp_path / "mine.csv")).surfaces[-1].curvature == 0


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (TABLE, "# Nothing yet\n", "holds no table"),
        (TABLE, "PK\3\4\0\0", "not a text file"),
        ("abbe,", "", "first row must name the columns .* check abbe"),
        ("4.5", "4,5", "line 3 has 6 cells, not 5"),
        ("5,,,4", "5,4", "line 2 has 3 cells, not 5"),
        ("4.5", "4.5mm", "line 3: thickness must be a number, not '4.5mm'"),
        ("4.5", "-4.5", "line 3: thickness must be from 0"),
        ("60", "nan", "line 3: radius must be from"),
        ("1.52,64", "64,1.52", "line 3: index must be from 1 to 5"),
        (",64", ",", "line 3: abbe must be a number"),
        ("64,15", "64,0", "line 3: semi_diameter must be from"),
        ("64,15", "64,70", "line 3: semi_diameter 70 exceeds the radius 60"),
        ("stop", "flat", "exactly one row .* but 0 do"),
        ("-400", "stop", "exactly one row .* but 2 do"),
        ("-400,,,,15\n", "", "needs 3 to 60 rows"),
        ("-400,,,", "-400,,1.5,60", "last row must have air"),
        ("stop,5,,", "stop,5,1.5,60", "stop must have air"),
        ("60", "-60", "forms no image"),
        ("1.52,64", ",", "forms no image"),
    ],
)
def test_a_mistake_is_named(old, new, cause, tmp_path):
    (tmp_path / "mine.csv").write_text(TABLE.replace(old, new))
    with pytest.raises(InputError, match=rf"mine\.csv: .*{cause}"):
        read_lens(tmp_path / "mine.csv")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: No such file"):
        read_lens(tmp_path / "gone.csv")
