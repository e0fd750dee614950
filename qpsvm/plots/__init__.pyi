from .output import new_figure as new_figure
from .output import write as write
from .pictures import caption as caption
from .pictures import plot_margin as plot_margin
from .pictures import save as save
from .regions import plot_regions as plot_regions
