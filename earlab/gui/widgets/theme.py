"""Colours and style, light or dark as the system has it."""

from functools import cache
from typing import Literal, NamedTuple, cast

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from earlab.core.files import shipped
from earlab.workspace import user_folder

# Okabe and Ito's colours, which stay apart under each kind of colour blindness.
SKY, ORANGE, GREEN, PINK = "#56b4e9", "#e69f00", "#009e73", "#cc79a7"
VERMILION, BLUE, YELLOW, WHITE = "#d55e00", "#0072b2", "#f0e442", "#ffffff"
SERIES = (SKY, ORANGE, GREEN, PINK, VERMILION, BLUE)

MARGIN, GAP = 12, 8

Scheme = Literal["system", "light", "dark"]
Tone = Literal["text", "muted", "accent", "good", "warning", "error"]


class Colours(NamedTuple):
    """One scheme. `stage` lies behind images, `base` behind lists, fields and plots."""

    window: str
    base: str
    stage: str
    button: str
    hover: str
    line: str
    selected: str
    text: str
    muted: str
    faint: str
    accent: str
    on_accent: str
    good: str
    warning: str
    error: str


LIGHT = Colours(
    *("#f5f6f7", "#ffffff", "#e4e6e9", "#ffffff", "#e9ecef", "#d0d4d9", "#dcebf7"),
    *("#1c2024", "#5c646d", "#a0a6ad", BLUE, "#ffffff", "#00785a", "#9a6200", "#b8430b"),
)
DARK = Colours(
    *("#222529", "#1a1c1f", "#131416", "#2f3338", "#3a3f45", "#3e434a", "#233d50"),
    *("#e7e9ec", "#9ea6af", "#646b73", SKY, "#0b1a24", "#3cc79f", "#efb23c", "#f58a55"),
)

_SHEET = """
QToolTip {{ color: {text}; background: {base}; border: 1px solid {line}; padding: 4px; }}
QMenuBar {{ background: {window}; }}
QStatusBar {{ border-top: 1px solid {line}; color: {muted}; }}
QStatusBar::item {{ border: none; }}
QSplitter::handle {{ background: {line}; }}
QPushButton {{ background: {button}; border: 1px solid {line}; border-radius: 5px;
    padding: 5px 12px; }}
QToolButton {{ background: transparent; border: 1px solid transparent; border-radius: 5px;
    padding: 4px; }}
QPushButton:hover, QToolButton:hover {{ background: {hover}; }}
QPushButton:checked, QPushButton:pressed, QToolButton:checked {{ background: {selected};
    border-color: {accent}; }}
QPushButton:focus, QToolButton:focus {{ border-color: {accent}; }}
QPushButton[primary="true"] {{ background: {accent}; border-color: {accent}; color: {on_accent}; }}
QPushButton[primary="true"]:focus {{ border-color: {text}; }}
QPushButton:disabled {{ background: {window}; border-color: {line}; color: {faint}; }}
QLineEdit, QComboBox, QAbstractSpinBox {{ background: {base}; border: 1px solid {line};
    border-radius: 5px; padding: 4px; }}
QLineEdit:focus, QComboBox:focus, QAbstractSpinBox:focus {{ border-color: {accent}; }}
QLineEdit:disabled, QComboBox:disabled, QAbstractSpinBox:disabled {{ background: {window}; }}
QAbstractSpinBox QLineEdit, QComboBox QLineEdit {{ border: none; padding: 0; }}
QAbstractSpinBox {{ padding: 2px 4px; }}
QComboBox {{ padding-left: 7px; combobox-popup: 0; }}
QComboBox::drop-down, QAbstractSpinBox::up-button, QAbstractSpinBox::down-button {{ border: none;
    width: 18px; }}
QComboBox::down-arrow, QAbstractSpinBox::down-arrow {{ image: url("{icons}/down.svg");
    width: 10px; height: 10px; }}
QAbstractSpinBox::up-arrow {{ image: url("{icons}/up.svg"); width: 10px; height: 10px; }}
QCheckBox::indicator, QRadioButton::indicator {{ width: 14px; height: 14px; background: {base};
    border: 1px solid {faint}; border-radius: 4px; }}
QRadioButton::indicator {{ border-radius: 8px; }}
QCheckBox::indicator:checked, QRadioButton::indicator:checked {{ background: {ticked};
    border-color: {ticked}; image: url("{icons}/tick.svg"); }}
QCheckBox::indicator:checked:disabled, QRadioButton::indicator:checked:disabled {{
    background: {faint}; border-color: {faint}; }}
QTabWidget::pane {{ border: none; border-top: 1px solid {line}; }}
QTabBar {{ outline: none; }}
QTabBar::tab {{ background: transparent; color: {muted}; padding: 8px 14px;
    border-bottom: 2px solid transparent; }}
QTabBar::tab:hover {{ color: {text}; }}
QTabBar::tab:selected {{ color: {text}; border-bottom-color: {accent}; }}
QTabBar::tab:focus {{ background: {selected}; }}
QTabBar::tab:disabled {{ color: {faint}; }}
QAbstractItemView, QPlainTextEdit, QTextEdit {{ background: {base}; border: 1px solid {line};
    border-radius: 5px; }}
QPlainTextEdit:focus, QTextEdit:focus, QListView:focus, QTreeView:focus {{
    border-color: {accent}; }}
QAbstractItemView {{ selection-background-color: {selected}; selection-color: {text};
    gridline-color: {line}; outline: none; }}
QListView::item {{ padding: 3px; border-radius: 4px; }}
QListView::item:selected {{ background: {selected}; color: {text}; }}
QHeaderView {{ background: {window}; border: none; }}
QHeaderView::section {{ background: {window}; color: {muted}; border: none;
    border-bottom: 1px solid {line}; padding: 4px 6px; }}
QSlider::groove:horizontal {{ background: {line}; height: 4px; border-radius: 2px; }}
QSlider::handle:horizontal {{ background: {muted}; width: 14px; margin: -5px 0;
    border-radius: 7px; }}
QSlider::handle:hover, QSlider::handle:focus {{ background: {accent}; }}
QProgressBar {{ background: {line}; border: none; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 3px; }}
QScrollBar {{ background: transparent; }}
QScrollBar:vertical {{ width: 10px; }}
QScrollBar:horizontal {{ height: 10px; }}
QScrollBar::handle {{ background: {faint}; border-radius: 3px; margin: 2px; }}
QScrollBar::handle:vertical {{ min-height: 28px; }}
QScrollBar::handle:horizontal {{ min-width: 28px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: transparent; }}
QLabel[tone="muted"] {{ color: {muted}; }}
QLabel[tone="accent"] {{ color: {accent}; }}
QLabel[tone="good"] {{ color: {good}; }}
QLabel[tone="warning"] {{ color: {warning}; }}
QLabel[tone="error"] {{ color: {error}; }}
QLabel:disabled {{ color: {faint}; }}
#pages {{ border: none; border-bottom: 1px solid {line}; }}
#welcome {{ background: {selected}; border: none; border-bottom: 1px solid {line}; }}
#banner {{ background: {base}; border: none; border-top: 1px solid {line};
    border-left: 4px solid {error}; }}
"""


def settings() -> QSettings:
    """Return the user's own settings for the window."""
    return QSettings(str(user_folder() / "window.ini"), QSettings.Format.IniFormat)


def colours() -> Colours:
    """Return the scheme in force. Read it while painting, as it can change."""
    return DARK if QApplication.palette().window().color().lightness() < 128 else LIGHT


def colour(tone: Tone) -> QColor:
    """Return a text colour of the scheme in force."""
    return QColor(getattr(colours(), tone))


def apply_theme(scheme: Scheme | None = None) -> None:
    """Style the application. A `scheme` is remembered for later starts."""
    app = cast(QApplication, QApplication.instance())
    if scheme:
        settings().setValue("scheme", scheme)
    chosen = settings().value("scheme", "system")
    system_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    scheme_colours = DARK if chosen == "dark" or (chosen != "light" and system_dark) else LIGHT
    icons = (shipped("resources") / "icons").as_posix()
    sheet = _SHEET.format(**scheme_colours._asdict(), icons=icons, ticked=BLUE)
    if sheet != app.styleSheet():
        _prepare(app)
        app.setPalette(_palette(scheme_colours))
        app.setStyleSheet(sheet)


@cache
def _prepare(app: QApplication) -> None:
    app.setStyle("Fusion")
    app.styleHints().colorSchemeChanged.connect(lambda: apply_theme())


def _palette(scheme: Colours) -> QPalette:
    role, palette = QPalette.ColorRole, QPalette(QColor(scheme.button), QColor(scheme.window))
    for value, roles in (
        (scheme.base, [role.Base, role.ToolTipBase]),
        (scheme.window, [role.AlternateBase]),
        (scheme.line, [role.Mid]),
        (scheme.muted, [role.PlaceholderText]),
        (scheme.accent, [role.Highlight, role.Accent, role.Link]),
        (scheme.on_accent, [role.HighlightedText]),
    ):
        for each in roles:
            palette.setColor(each, QColor(value))
    for each in (role.Text, role.WindowText, role.ButtonText, role.ToolTipText):
        palette.setColor(each, QColor(scheme.text))
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(scheme.faint))
    return palette
