"""Several columns after --clusters."""

from pathlib import Path

SCORE = "score marks.csv --truth true --pred guess --metrics mae --ci 0.95 --clusters"


def test_nested_columns_are_the_coarsest_and_crossed_ones_are_refused(cli):
    rows = (f"{i}.5,{i + i // 10 + i % 3}.25,{i // 10},{i // 2},{i % 5}\n" for i in range(120))
    Path("marks.csv").write_text("true,guess,school,pupil,day\n" + "".join(rows))
    assert cli.json(f"{SCORE} pupil school")["metrics"] == cli.json(f"{SCORE} school")["metrics"]
    said = cli.error(f"{SCORE} school day")
    assert "--clusters has 2 columns" in said
    assert "zip" not in said
