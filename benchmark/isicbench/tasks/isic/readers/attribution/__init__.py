"""What a caption asserts of its target. Chat models also describe the other images, hedge, and think aloud.

layout       turns lists, tables and JSON into lines, and finds a marked answer
referents    finds the names for either side, species' names among them
pieces       cuts a sentence at commas, conjunctions and comparisons
sides        says whom each piece is about
assertion    says whether it is asserted
target       keeps the target's pieces, and hands them to a task's reader

All of them work on lower-case text.
"""
