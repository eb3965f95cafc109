#!/usr/bin/env bash
# Deploys `billing run` as scheduled Cloud Run jobs. Run it again after any change. See docs/deploy.md.
set -eo pipefail

if [[ $# -ne 2 ]]; then
  echo "usage: $0 PATH/TO/billing.toml REGION" >&2
  exit 2
fi
settings=$1 region=$2
root=$(cd "$(dirname "$0")/.." && pwd)

declare name project location bucket memory cpus full_cron light_cron light_source
declare -a datasets source_tables watched_projects extension_files
plan=$("${PYTHON:-$root/.venv/bin/python}" "$root/deploy/cloud_run_plan.py" "$settings")
eval "$plan"

export CLOUDSDK_CORE_PROJECT=$project CLOUDSDK_CORE_DISABLE_PROMPTS=1
# A project id such as example.com:app is spelled differently in addresses and image names.
domain=$(sed -E 's/^(.*):(.*)$/\2.\1/' <<<"$project").iam.gserviceaccount.com
runner=$name-run@$domain starter=$name-cron@$domain
image=$region-docker.pkg.dev/${project/://}/billing-assets/$name:latest

exists() { "$@" >/dev/null 2>&1; }

# A new service account takes up to a minute to be known everywhere.
patiently() {
  for _ in 1 2 3 4 5 6; do
    "$@" >/dev/null && return
    sleep 10
  done
  "$@" >/dev/null
}

grant_on_project() {
  patiently gcloud projects add-iam-policy-binding "$1" --member "serviceAccount:$runner" --role "$2" --condition None
}

store_secret() {
  exists gcloud secrets describe "$1" || gcloud secrets create "$1" --replication-policy automatic
  if ! gcloud secrets versions access latest --secret "$1" 2>/dev/null | cmp -s - "$2"; then
    gcloud secrets versions add "$1" --data-file "$2"
  fi
  patiently gcloud secrets add-iam-policy-binding "$1" \
    --member "serviceAccount:$runner" --role roles/secretmanager.secretAccessor
}

schedule_job() {
  local job=$1 cron=$2 arguments=$3 verb=create
  # No retries: a run reports its own failures, and the next one fills the gap.
  gcloud run jobs deploy "$job" --region "$region" --image "$image" --command billing --args "$arguments" \
    --service-account "$runner" --set-secrets "$mounts" --labels app=billing-assets \
    --cpu "$cpus" --memory "$memory" --task-timeout 3h --max-retries 0
  patiently gcloud run jobs add-iam-policy-binding "$job" --region "$region" \
    --member "serviceAccount:$starter" --role roles/run.invoker
  exists gcloud scheduler jobs describe "$job" --location "$region" && verb=update
  gcloud scheduler jobs "$verb" http "$job" --location "$region" --schedule "$cron" --time-zone Etc/UTC \
    --uri "https://run.googleapis.com/v2/projects/$project/locations/$region/jobs/$job:run" \
    --http-method POST --oauth-service-account-email "$starter"
}

gcloud services enable {artifactregistry,bigquery,cloudscheduler,iam,run,secretmanager}.googleapis.com

for account in "$runner" "$starter"; do
  exists gcloud iam service-accounts describe "$account" || gcloud iam service-accounts create "${account%@*}"
done

exists gcloud artifacts repositories describe billing-assets --location "$region" ||
  gcloud artifacts repositories create billing-assets --location "$region" --repository-format docker
gcloud auth configure-docker "$region-docker.pkg.dev"
docker build --platform linux/amd64 --file "$root/deploy/Dockerfile" --tag "$image" "$root"
if ((${#extension_files[@]})); then
  # A second layer holds the user's own code, at the paths that the settings give for it.
  layer=$(mktemp -d)
  trap 'rm -r "$layer"' EXIT
  for file in "${extension_files[@]}"; do
    mkdir -p "$layer/files/$(dirname "$file")"
    cp "$(dirname "$settings")/$file" "$layer/files/$file"
  done
  printf 'FROM %s\nCOPY --chown=1000 files /billing/\n' "$image" >"$layer/Dockerfile"
  docker build --platform linux/amd64 --tag "$image" "$layer"
fi
docker push "$image"

grant_on_project "$project" roles/bigquery.jobUser
for dataset in "${datasets[@]}"; do
  schema="\`$project\`.\`$dataset\`"
  patiently bq --project_id "$project" --location "$location" query --nouse_legacy_sql \
    "create schema if not exists $schema options (labels = [('app', 'billing-assets')]);
     grant \`roles/bigquery.dataEditor\` on schema $schema to 'serviceAccount:$runner'"
done
for table in "${source_tables[@]}"; do
  patiently bq add-iam-policy-binding --member "serviceAccount:$runner" --role roles/bigquery.dataViewer "$table"
done
for watched in "${watched_projects[@]}"; do
  grant_on_project "$watched" roles/bigquery.jobUser
  grant_on_project "$watched" roles/bigquery.resourceViewer
  grant_on_project "$watched" roles/bigquery.metadataViewer
done
if [[ -n $bucket ]]; then
  patiently gcloud storage buckets add-iam-policy-binding "gs://$bucket" \
    --member "serviceAccount:$runner" --role roles/storage.objectCreator
fi

store_secret "$name-settings" "$settings"
mounts=/mnt/settings/billing.toml=$name-settings:latest
tokens=$(dirname "$settings")/.env
if [[ -s $tokens ]]; then
  store_secret "$name-tokens" "$tokens"
fi
# Deploying from a machine without the .env keeps the tokens that are already stored.
if exists gcloud secrets describe "$name-tokens"; then
  mounts+=,/mnt/tokens/env=$name-tokens:latest
fi

schedule_job "$name" "$full_cron" run
if [[ -n $light_source ]]; then
  schedule_job "$name-queries" "$light_cron" "run,--source,$light_source"
elif exists gcloud scheduler jobs describe "$name-queries" --location "$region"; then
  gcloud scheduler jobs delete "$name-queries" --location "$region"
fi

echo "Deployed. To run it now: gcloud run jobs execute $name --project $project --region $region --wait"
