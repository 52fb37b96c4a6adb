"""A1 policies for the reference site, on which ru-N is the cell N + 1."""

TYPES = "/A1-P/v2/policytypes"
ENERGY = f"{TYPES}/ORAN_EnergySaving_3.0.0/policies"
SLA = f"{TYPES}/CRAN_SlaTarget_1.0.0/policies"
PLMN = {"mcc": "001", "mnc": "01"}
ALL = range(10)
QUIET = {"ru_load": [0.03] * 10, "connected": 30}


def cells(rus):
    return [{"plmnId": PLMN, "cId": {"ncI": ru + 1}} for ru in rus]


def keep(rus, preference="FORBID", scope=ALL, **more):
    resource = {"operationalCells": cells(rus), "operationalPreference": preference, **more}
    return {"scope": {"cellIdList": cells(scope)}, "esResources": [resource]}


def save(percent, scope=ALL):
    return {"scope": {"cellIdList": cells(scope)}, "esObjectives": {"esPercentage": percent}}


def sla(site="reference", **objectives):
    return {"scope": {"site": site}, "slaObjectives": objectives}


def reasons(reply):
    return {reason["code"]: reason["message"] for reason in reply["reasons"]}
