from .reading import describe as describe
from .reading import read as read
from .writing import atomic as atomic
from .writing import check_output as check_output
from .writing import write_csv as write_csv
