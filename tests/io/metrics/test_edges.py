import pytest

from geoclust import InputError
from geoclust.io import Dialect
from geoclust.io.formats.edges import read_graph


def edges(path):
    return sorted(read_graph(path, Dialect()).edges(data="weight"))


@pytest.mark.parametrize(
    "content",
    [
        "a 007 1.5\n007 c 2\n",
        "# roads\na\t007\t1.5\r\n\r\n007\tc\t2\r\n",
        "Roads\n\nWeight;Target;Source\n1,5;007;a\n2;c;007\n",
        "start,end,km\na,007,1.5\n007,c,2\nc,007,2\n",
        "a 007 {'weight': 1.5}\n007 c {'colour': 'red', 'weight': 2}\n",
    ],
)
def test_an_edge_list_reads_in_each_form(saved, content):
    assert edges(saved(content)) == [("007", "c", 2), ("a", "007", 1.5)]


@pytest.mark.parametrize("content", ["a b\nb c\n", "from,to\na,b\nb,c\n", "a b {}\nb c {}\n"])
def test_edges_without_lengths_have_length_one(saved, content):
    assert edges(saved(content)) == [("a", "b", 1), ("b", "c", 1)]


def test_a_node_may_look_like_a_comment(saved):
    assert edges(saved("# tags\n#a b 1\nb c 2\n")) == [("#a", "b", 1), ("b", "c", 2)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a b 1\nb a 2\n", "line 2, .* already has another length"),
        ("a b\nb c 1\nc d 1\n", "line 1"),
        ("a b 1\nb c\nc d 1\n", "line 2, column 3: the cell is empty"),
        ("a b 1\nb c -1\n", "line 2, column 3: .* negative"),
        ("from,to,km,minutes\na,b,1,2\n", "which of km, minutes is the length"),
        ("a\nb\n", "not an edge list"),
    ],
)
def test_a_bad_edge_is_named(saved, content, message):
    with pytest.raises(InputError, match=message):
        edges(saved(content))


@pytest.mark.parametrize(
    ("content", "nodes"),
    [
        ("u,v\na,b\nb,c\n", "abc"),
        ("node_a,node_b\na,b\n", "ab"),
        ("left,right\n1,2\n", "12"),
        ("u v\nv w\n", "uvw"),
        ("a b\nc d\n", "abcd"),
    ],
)
def test_two_words_are_a_header_only_if_they_are_no_nodes(saved, content, nodes):
    assert list(read_graph(saved(content), Dialect())) == list(nodes)
