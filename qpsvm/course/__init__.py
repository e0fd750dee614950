"""Running a course: a sheet for each student, and marks for their answers and their programs."""
