"""Reading what a caption claims: about CUB's birds, or in the words of a task's own tables."""
