"""The C functions and constants of SCIP 10 that Tiltyard uses, under SCIP's own names.

Most of them end the process if called in the wrong stage, so callers check that first.
"""

import sys
from typing import Any

from tiltyard.worlds.milp.engine.binding import CFunction, load

OKAY = 1
INFINITY = 1e20
EPSILON = 1e-9
FEASIBILITY_TOLERANCE = 1e-6
MINIMIZE, MAXIMIZE = 1, -1
BINARY, INTEGER, IMPLIED_INTEGER, CONTINUOUS = range(4)
DOWNWARDS, UPWARDS = range(2)
BASIS_ZERO = 3
LP_OPTIMAL = 1


def pyscipopt() -> Any:
    """Return PySCIPOpt. From the first call on, the functions below work."""
    return load(sys.modules[__name__])


# The solver
SCIPgetStage = CFunction("i", "p")
SCIPpresolve = CFunction("i", "p", slow=True)
SCIPtransformProb = CFunction("i", "p", slow=True)
SCIPinterruptSolve = CFunction("i", "p")
SCIPinterruptLP = CFunction("i", "pi")
SCIPisStopped = CFunction("i", "p")
SCIPsetSubscipsOff = CFunction("i", "pi")
SCIPmessageSetErrorPrinting = CFunction("v", "pp")
SCIPmessageSetErrorPrintingDefault = CFunction("v", "")
SCIPblkmem = CFunction("p", "p")
SCIPhashmapCreate = CFunction("i", "ppi")
SCIPhashmapFree = CFunction("v", "p")
SCIPcopyParamSettings = CFunction("i", "pp")
SCIPcopyOrigVars = CFunction("i", "ppppppi", slow=True)
SCIPcopyOrigConss = CFunction("i", "ppppip", slow=True)

# Parameters
SCIPgetParam = CFunction("p", "ps")
SCIPparamGetType = CFunction("i", "p")
SCIPparamIsFixed = CFunction("i", "p")
SCIPparamGetIntMin = CFunction("i", "p")
SCIPparamGetIntMax = CFunction("i", "p")
SCIPparamGetLongintMin = CFunction("l", "p")
SCIPparamGetLongintMax = CFunction("l", "p")
SCIPparamGetRealMin = CFunction("d", "p")
SCIPparamGetRealMax = CFunction("d", "p")
SCIPparamGetCharAllowedValues = CFunction("s", "p")

# Plugins
SCIPincludeBranchruleBasic = CFunction("i", "ppssiidp")
SCIPsetBranchruleExecLp = CFunction("i", "ppp")
SCIPsetBranchruleExecExt = CFunction("i", "ppp")
SCIPsetBranchruleExecPs = CFunction("i", "ppp")
SCIPincludeHeurBasic = CFunction("i", "ppssiiiiiiipp")
SCIPfindHeur = CFunction("p", "ps")
SCIPheurSetTimingmask = CFunction("v", "pi")
SCIPincludeEventhdlrBasic = CFunction("i", "ppsspp")
SCIPsetEventhdlrInit = CFunction("i", "ppp")
SCIPfindEventhdlr = CFunction("p", "ps")
SCIPcatchEvent = CFunction("i", "plppp")
SCIPeventGetType = CFunction("l", "p")

# Progress
SCIPgetNRuns = CFunction("i", "p")
SCIPgetNTotalNodes = CFunction("l", "p")
SCIPgetNLPs = CFunction("l", "p")
SCIPgetNLPIterations = CFunction("l", "p")
SCIPgetNStrongbranchLPIterations = CFunction("l", "p")
SCIPgetPrimalbound = CFunction("d", "p")
SCIPgetDualbound = CFunction("d", "p")
SCIPgetCutoffbound = CFunction("d", "p")
SCIPgetObjlimit = CFunction("d", "p")
SCIPgetObjsense = CFunction("i", "p")
SCIPgetOrigObjoffset = CFunction("d", "p")
SCIPretransformObj = CFunction("d", "pd")
SCIPgetBestSol = CFunction("p", "p")
SCIPgetSolVal = CFunction("d", "ppp")
SCIPgetSolOrigObj = CFunction("d", "pp")

# Variables
SCIPgetNVars = CFunction("i", "p")
SCIPgetVars = CFunction("p", "p")
SCIPgetNOrigVars = CFunction("i", "p")
SCIPgetOrigVars = CFunction("p", "p")
SCIPcreateVarBasic = CFunction("i", "pppdddi")
SCIPaddVar = CFunction("i", "pp")
SCIPreleaseVar = CFunction("i", "pp")
SCIPvarGetName = CFunction("s", "p")
SCIPvarGetTransVar = CFunction("p", "p")
SCIPvarGetProbindex = CFunction("i", "p")
SCIPvarGetType = CFunction("i", "p")
SCIPvarIsImpliedIntegral = CFunction("i", "p")
SCIPvarIsInLP = CFunction("i", "p")
SCIPvarGetCol = CFunction("p", "p")
SCIPvarGetObj = CFunction("d", "p")
SCIPvarGetLbLocal = CFunction("d", "p")
SCIPvarGetUbLocal = CFunction("d", "p")
SCIPvarGetLPSol = CFunction("d", "p")
SCIPvarGetAvgSol = CFunction("d", "p")
SCIPvarGetCutoffSum = CFunction("d", "pi")
SCIPvarGetNBranchings = CFunction("l", "pi")
SCIPvarGetOrigvarSum = CFunction("i", "ppp")
SCIPgetProbvarLinearSum = CFunction("i", "ppppipp")
SCIPgetVarPseudocost = CFunction("d", "ppi")
SCIPgetVarPseudocostScore = CFunction("d", "ppd")

# Constraints
SCIPgetNConss = CFunction("i", "p")
SCIPgetConss = CFunction("p", "p")
SCIPcreateConsBasicLinear = CFunction("i", "pppippdd")
SCIPaddCons = CFunction("i", "pp")
SCIPreleaseCons = CFunction("i", "pp")
SCIPfindConshdlr = CFunction("p", "ps")
SCIPconshdlrGetName = CFunction("s", "p")
SCIPconsGetHdlr = CFunction("p", "p")
SCIPconsGetName = CFunction("s", "p")
SCIPconsGetLhs = CFunction("d", "ppp")
SCIPconsGetRhs = CFunction("d", "ppp")
SCIPgetConsNVars = CFunction("i", "pppp")
SCIPgetConsVars = CFunction("i", "pppip")
SCIPgetConsVals = CFunction("i", "pppip")

# The node's LP
SCIPhasCurrentNodeLP = CFunction("i", "p")
SCIPisLPConstructed = CFunction("i", "p")
SCIPconstructLP = CFunction("i", "pp", slow=True)
SCIPflushLP = CFunction("i", "p")
SCIPgetLPSolstat = CFunction("i", "p")
SCIPisLPSolBasic = CFunction("i", "p")
SCIPgetLPObjval = CFunction("d", "p")
SCIPgetLPLooseObjval = CFunction("d", "p")
SCIPgetNLPRows = CFunction("i", "p")
SCIPgetLPRows = CFunction("p", "p")
SCIPgetNLPCols = CFunction("i", "p")
SCIPgetLPCols = CFunction("p", "p")
SCIPcolGetVarProbindex = CFunction("i", "p")
SCIPcolGetLPPos = CFunction("i", "p")
SCIPcolGetObj = CFunction("d", "p")
SCIPcolGetLb = CFunction("d", "p")
SCIPcolGetUb = CFunction("d", "p")
SCIPcolGetAge = CFunction("i", "p")
SCIPcolGetBasisStatus = CFunction("i", "p")
SCIPcolGetNLPNonz = CFunction("i", "p")
SCIPcolGetRows = CFunction("p", "p")
SCIPcolGetVals = CFunction("p", "p")
SCIPgetColRedcost = CFunction("d", "pp")
SCIProwGetIndex = CFunction("i", "p")
SCIProwGetLPPos = CFunction("i", "p")
SCIProwGetLhs = CFunction("d", "p")
SCIProwGetRhs = CFunction("d", "p")
SCIProwGetConstant = CFunction("d", "p")
SCIProwGetNLPNonz = CFunction("i", "p")
SCIProwGetCols = CFunction("p", "p")
SCIProwGetVals = CFunction("p", "p")
SCIProwGetDualsol = CFunction("d", "p")
SCIProwGetAge = CFunction("i", "p")
SCIProwGetBasisStatus = CFunction("i", "p")
SCIPgetRowLPActivity = CFunction("d", "pp")

# Branching and probing
SCIPgetLPBranchCands = CFunction("i", "ppppppp")
SCIPgetPseudoBranchCands = CFunction("i", "pppp")
SCIPbranchVar = CFunction("i", "ppppp")
SCIPgetNChildren = CFunction("i", "p")
SCIPgetBranchScore = CFunction("d", "ppdd")
SCIPgetBranchScoreMultiple = CFunction("d", "ppip")
SCIPstartProbing = CFunction("i", "p")
SCIPendProbing = CFunction("i", "p", slow=True)
SCIPfixVarProbing = CFunction("i", "ppd")
SCIPpropagateProbing = CFunction("i", "pipp", slow=True)
SCIPsolveProbingLP = CFunction("i", "pipp", slow=True)
SCIPcreateLPSol = CFunction("i", "ppp")
SCIPtrySolFree = CFunction("i", "ppiiiiip", slow=True)

# An LP solver of one's own
SCIPlpiCreate = CFunction("i", "ppsi")
SCIPlpiFree = CFunction("i", "p", slow=True)
SCIPlpiLoadColLP = CFunction("i", "piippppipppippp", slow=True)
SCIPlpiSetBase = CFunction("i", "ppp")
SCIPlpiSetIntpar = CFunction("i", "pii")
SCIPlpiSetRealpar = CFunction("i", "pid")
SCIPlpiSolveDual = CFunction("i", "p", slow=True)
SCIPlpiGetIterations = CFunction("i", "pp")
SCIPlpiStartStrongbranch = CFunction("i", "p")
SCIPlpiEndStrongbranch = CFunction("i", "p")
SCIPlpiStrongbranchFrac = CFunction("i", "pidippppp", slow=True)
SCIPlpiStrongbranchInt = CFunction("i", "pidippppp", slow=True)
