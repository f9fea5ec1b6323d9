"""Before any record exists: a structure file to start from, and what its sensors will and will not see."""
