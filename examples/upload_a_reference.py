"""Keep the profile of some training data as a baseline for drift.

streamprofile serve &
export WHYLABS_API_ENDPOINT=http://localhost:8080 WHYLABS_DEFAULT_ORG_ID=org-1
python examples/upload_a_reference.py
streamprofile drift orders --reference training
"""

from stream import api

training = [{"price": 10 + cents / 100} for cents in range(100)]
print(api.upload_reference(api.profile(training), "training", dataset_id="orders"))
