"""The released names of `isicbench.board.submitted`."""

from isicbench.board.submitted import FOLDER, SubmissionFile, is_entry, submitted_files

__all__ = ["FOLDER", "Filing", "filed_names", "is_entry"]

Filing, filed_names = SubmissionFile, submitted_files
