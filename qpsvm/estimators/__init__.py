"""Drop-in scikit-learn estimators on any backend."""

from qpsvm.estimators.nu import NuSVC, NuSVR
from qpsvm.estimators.one_class import OneClassSVM
from qpsvm.estimators.svc import SVC
from qpsvm.estimators.svr import SVR

__all__ = ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]
