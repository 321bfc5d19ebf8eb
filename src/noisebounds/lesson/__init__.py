"""What a chapter needs besides mathematics: parameters, figures, prose and checks."""

from noisebounds.lesson.chapter import Chapter, begin
from noisebounds.lesson.prose import confirm, say, sci, show_table
from noisebounds.lesson.results import read_tables
from noisebounds.marking import check_answer

__all__ = ["Chapter", "begin", "check_answer", "confirm", "read_tables", "say", "sci", "show_table"]
