"""The roles that are guessed for uploaded files and their columns."""

import pytest

from faircut import RunContext
from faircut.service.project.directory import ProjectDirectory
from faircut.service.project.document import Project, sanitize_file_name
from faircut.service.project.samples import write_sample
from faircut.service.project.session import ProjectSession, ResultCache

NAMES = [
    f"{first} {last}" for first in ("Ann", "Bo", "Cy", "Di") for last in ("Fox", "Gill", "Ito")
]


def create_csv(header, create_row):
    rows = (",".join(map(str, create_row(index, name))) for index, name in enumerate(NAMES))
    return "\n".join([header, *rows])


ROSTER = create_csv(
    "Pupil ID,Name,Sex,EAL,Maths,Notes",
    lambda i, name: (70 + i, name, "FM"[i % 2], "Y" * (i < 4), 50 + i * i, "late"),
)
SURVEY = create_csv("Pupil,Friend 1,Friend 2", lambda i, name: (name, NAMES[i - 1], NAMES[i - 2]))


def open_session(directory):
    return ProjectSession(directory, ResultCache(), RunContext(on_warning=lambda _: None))


def upload_files(tmp_path, files):
    directory = ProjectDirectory(tmp_path)
    directory.write_project(Project())
    for name, text in files:
        (tmp_path / "upload").write_text(text)
        file = directory.add_file(name, tmp_path / "upload")
        directory.write_project(open_session(directory).add_tables(file))
    return directory


@pytest.mark.parametrize("step", [1, -1], ids=["roster first", "survey first"])
def test_guesses_roster_and_survey_in_either_order(tmp_path, step):
    directory = upload_files(tmp_path, [("a.csv", ROSTER), ("b.csv", SURVEY)][::step])
    settings = directory.read_project().settings
    assert settings.kind == "placement"
    assert settings.find_table("nodes").columns == {
        "Pupil ID": "ignore",  # the survey refers to names
        "Name": "id",
        "Sex": "group",
        "EAL": "group",
        "Maths": "covariate",
        "Notes": "ignore",
    }
    roster = open_session(directory).get_roster()
    assert (roster.ids, roster.is_directed) == (NAMES, True)


def test_joins_name_columns_for_display(tmp_path):
    text = create_csv("id,First name,Surname", lambda i, name: (i, *NAMES[i % 11].split()))
    roster = open_session(upload_files(tmp_path, [("a.csv", text)])).get_roster()
    assert roster.names == ["Ann Fox (0)", *NAMES[1:11], "Ann Fox (11)"]


def test_warns_of_rows_that_share_an_id(tmp_path):
    directory = upload_files(tmp_path, [("a.csv", "name,sex\nAnn,F\nBo,M\nCy,M\nAnn,F\n")])
    assert "share a name" in open_session(directory).get_roster().warnings[-1]


@pytest.mark.parametrize(
    ("name", "text", "expected_kind", "expected_columns"),
    [
        (
            "a.gml",
            'graph [node [id 1 sex "F"] node [id 2 sex "M"] edge [source 1 target 2]]',
            "network",
            {"sex": "group"},
        ),
        ("a.txt", "1 2\n2 3\n3 1\n", "network", {}),
        (
            "a.csv",
            "day,to,from\n1,a,b\n2,b,c\n",
            "network",
            {"day": "ignore", "to": "target", "from": "source"},
        ),
        (
            "a.csv",
            create_csv("age,zip code,race", lambda i, _: (20 + i % 7, 9000 + i % 3, "ab"[i % 2])),
            "table",
            {"age": "feature", "zip code": "category", "race": "group"},
        ),
    ],
    ids=["graph file", "edges without header", "edges", "table"],
)
def test_guesses_kind_of_single_file(tmp_path, name, text, expected_kind, expected_columns):
    settings = upload_files(tmp_path, [(name, text)]).read_project().settings
    assert (settings.kind, settings.tables[0].columns) == (expected_kind, expected_columns)


def test_renamed_workbook_replaces_all_of_its_sheets(tmp_path):
    directory = upload_files(tmp_path, [])
    for name in ("year.xlsx", "year (2).xlsx"):
        write_sample("placement", tmp_path)
        file = directory.add_file(name, tmp_path / "school.xlsx")
        directory.write_project(open_session(directory).add_tables(file))
    tables = directory.read_project().settings.tables
    assert [(table.file, table.role) for table in tables] == [
        (file, role) for role in ("nodes", "together", "apart")
    ]


def test_deletes_only_unreferenced_files(tmp_path):
    directory = upload_files(tmp_path, [("a.csv", ROSTER), ("a.csv", ROSTER.upper())])
    directory.delete_unreferenced_data()
    assert [path.read_text() for path in tmp_path.glob("files/*/*")] == [ROSTER.upper()]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Année 7.xlsx", "Année 7.xlsx"),
        ("..", "file"),
        ("nul.csv", "_nul.csv"),
        ("a.xlsx::b", "a.xlsx__b"),
        ("-o *.csv", "o _.csv"),
    ],
)
def test_sanitizes_file_name(name, expected):
    assert sanitize_file_name(name) == expected == sanitize_file_name(expected)
