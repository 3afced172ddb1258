from .measures import average_count_ratio as average_count_ratio
from .measures import balance as balance
from .measures import misplacement_error as misplacement_error
from .measures import modularity as modularity
from .measures import normalized_cut as normalized_cut
from .measures import ratio_cut as ratio_cut
from .measures import selection_rate_ratio as selection_rate_ratio
