"""What a caption asserts of its target. Chat models also describe the other images, hedge, and think aloud.

Every caption reader gets only that part: `layout` turns lists, tables and JSON into lines, `referents` finds whom
a phrase is about, `sentences` follows that through a sentence, and `target` joins the three.
"""
