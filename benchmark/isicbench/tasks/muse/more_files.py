"""Reading MORE: TSV without a header, with standard CSV quoting."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

from isicbench.errors import InputError
from isicbench.support.text import read_text


@dataclass(frozen=True)
class Post:
    id: str
    caption: str
    explanation: str

    def references(self) -> tuple[str, ...]:
        return (self.explanation,)

    def image_name(self) -> str:
        return f"{self.id}.jpg"


def read_posts(path: Path) -> list[Post]:
    reader = csv.reader(io.StringIO(read_text(path)), delimiter="\t")
    posts = []
    try:
        for fields in filter(None, reader):
            if len(fields) != 3:
                raise csv.Error(f"expected an id, a caption and an explanation, found {len(fields)} fields")
            posts.append(Post(*fields))
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}. Use the authors' file, unchanged.") from error
    return posts
