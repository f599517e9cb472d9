from PySide6.QtWidgets import QLineEdit, QSpinBox, QTableWidget

from earlab.gui.widgets import dialogs


def test_a_batch_goes_out_and_comes_back_through_the_window(
    tmp_path, window, page, press, choose, question, answer, settle, monkeypatch
):
    home = window.app_state.workspace.folder
    monkeypatch.setattr(dialogs, "open_folder", lambda *_: tmp_path)
    monkeypatch.setattr(dialogs, "save_file", lambda _, title, name, kind: tmp_path / name)
    choose(window, "Pack a batch…")
    question().findChild(QLineEdit).setText("Ann, Bo")
    question().findChild(QSpinBox).setValue(25)
    answer()
    for name, keys in (("Ann", ["Return"] * 2), ("Bo", ["F", "Return", "Return", "Return"])):
        page.take_drop([tmp_path / f"{name}.earbatch"])
        settle(window)
        press(*keys)
        assert page.view.progress.text().startswith(f"{name}'s batch")
        page.view.return_button.click()
        settle(window)
    window.opener.switch(home)
    settle(window)
    page.take_drop(sorted(tmp_path.glob("* returned.earbatch")))
    settle(window)
    assert page.view.review.summary.text().startswith("1 of 1 ear to settle")
    press("Return")
    assert [x.text() for x in page.view.settling.buttons[:2]] == ["Ann: left (1)", "Bo: right (2)"]
    press("2")
    labels = window.app_state.workspace.labels
    assert [(x.side, x.author) for (x,) in labels.all().values()] == [
        ("right", "Bo"),
        ("left", "Ann"),
        ("left", "Bo"),
        (None, "Bo"),
    ]
    choose(window, "Pace and agreement…")
    settle(window)
    assert question().findChild(QTableWidget).rowCount() == 2
    question().reject()
    assert window.banner.problems == []
