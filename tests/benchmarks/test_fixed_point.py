from benchmarks.fixed_point import compare_implementations
from experiments.fixed_point import make_blob_table


def test_prints_row_when_both_implementations_agree(capsys):
    compare_implementations("blobs", make_blob_table(2).laplacian, 3)
    assert capsys.readouterr().out.startswith("| blobs | 3 | ")
