from . import fixedpoint as fixedpoint
from . import metrics as metrics
from . import plots as plots
from . import secure as secure
from .backends.dask.build import sharded_graph as sharded_graph
from .constraints.conflicts import RuleConflictError as RuleConflictError
from .core.errors import BalanceWarning as BalanceWarning
from .core.errors import CancelledError as CancelledError
from .core.errors import ConvergenceWarning as ConvergenceWarning
from .core.errors import FaircutError as FaircutError
from .core.errors import FaircutWarning as FaircutWarning
from .core.errors import InputError as InputError
from .estimators.clustering import FairSpectralClustering as FairSpectralClustering
from .estimators.migration import migrate_pickle as migrate_pickle
from .estimators.persistence import load_model as load_model
from .estimators.persistence import save_model as save_model
from .estimators.table_preparer import TablePreparer as TablePreparer
from .graph.block_model import make_fair_sbm as make_fair_sbm
from .pipeline.embedding import fair_embedding as fair_embedding
from .runtime.context import RunContext as RunContext

__version__: str
