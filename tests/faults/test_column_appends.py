"""An append along a later axis rewrites a chunk in every row. A kill or a failure leaves the old file or the new."""

import pytest

from faulty import fault
from keyed import contents
from updating import Update


@pytest.mark.parametrize("action", ["tear", "fail"])
def test_at_every_write_and_sync(tmp_path, action):
    update = Update(tmp_path, "append_columns")
    old, outcomes = contents(tmp_path / "old.h5"), []
    for at in range(1, update.changes + 1):
        done = update.run(env=fault("change", at, action), expect=None)
        update.plait("recover", "work.h5")
        assert list(update.folder.iterdir()) == [update.work]
        outcomes.append(contents(update.work))
        assert outcomes[-1] in ([old, update.new] if done.returncode else [update.new]), at
    assert old in outcomes
