import ast
import csv
import dataclasses
import io
import shlex
from html.parser import HTMLParser

import pytest

from fraccore import compare, report
from fraccore.data import Origin
from fraccore.export import command_line, python_lines, to_csv
from fraccore.export.bundle import file_stem

NAMES = [
    "=1+1",
    "<script>alert(1)</script>",
    "a'); print('b",
    'x"; echo $(date) `date`',
    "../../up\n\\",
    "-o",
    "@SUM(A1)",
]


@pytest.fixture(params=NAMES)
def named(request, relaxation_fit):
    origin = Origin(request.param, {"block": request.param, "column": {"time": request.param}})
    return request.param, dataclasses.replace(relaxation_fit, origins=(origin,), warnings=(request.param,))


def test_no_cell_begins_like_a_formula(named):
    name, result = named
    _, row = csv.reader(io.StringIO(to_csv(compare([result]))))
    assert row[0].endswith(name) and row[0][0] not in "=+-@"


def test_the_script_holds_the_name_only_as_a_string(named):
    name, result = named
    nodes = list(ast.walk(ast.parse(python_lines(result))))
    assert sum(isinstance(node, ast.Call) for node in nodes) == 3
    assert [node.value for node in nodes if isinstance(node, ast.Constant)].count(name) == 3


def test_the_command_holds_the_name_only_as_arguments(named):
    from fraccore.cli import build_parser

    name, result = named
    options = build_parser().parse_args(shlex.split(command_line(result))[1:])
    assert [file.removeprefix("./") for file in options.files] == [name] and options.block == name


def test_exported_files_stay_in_their_folder(named):
    assert not set(file_stem(named[1])) & set("/\\.<>\n")


def test_the_report_shows_names_as_text_and_needs_no_network(relaxation_fit):
    name = '</title><script>alert(1)</script><img src="http://example.invalid/a">'
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = (
        lambda tag, attributes: tags.append((tag, dict(attributes))),
        texts.append,
    )
    parser.feed(report(dataclasses.replace(relaxation_fit, origins=(Origin(name),), warnings=(name,))))
    assert name in texts and not {"script", "link", "a"} & {tag for tag, _ in tags}
    sources = [attributes["src"] for _, attributes in tags if "src" in attributes]
    assert len(sources) == 4 and all(source.startswith("data:image/svg") for source in sources)
