#!/usr/bin/env bash
# Deploys `billing run` as scheduled Cloud Run jobs, and the dashboard as a private service.
# Run it again after any change. See docs/deploy.md.
set -eo pipefail

if [[ $# -ne 2 ]]; then
  echo "usage: $0 PATH/TO/billing.toml REGION" >&2
  exit 2
fi
settings=$1 region=$2
root=$(cd "$(dirname "$0")/.." && pwd)

declare name project location bucket memory cpus full_cron light_cron light_source needs_tokens scratch
declare -a datasets source_tables source_buckets watched_projects carried_files
python=${PYTHON:-$root/.venv/bin/python}
plan=$("$python" "$root/deploy/cloud_run_plan.py" "$settings")
eval "$plan"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

export CLOUDSDK_CORE_PROJECT=$project CLOUDSDK_CORE_DISABLE_PROMPTS=1
# A project id such as example.com:app is spelled differently in addresses and image names.
domain=$(sed -E 's/^(.*):(.*)$/\2.\1/' <<<"$project").iam.gserviceaccount.com
runner=$name-run@$domain starter=$name-cron@$domain viewer=$name-web@$domain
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
  patiently gcloud projects add-iam-policy-binding "$1" --member "serviceAccount:${3:-$runner}" --role "$2" --condition None
}

grant_on_bucket() {
  patiently gcloud storage buckets add-iam-policy-binding "gs://$1" --member "serviceAccount:$runner" --role "$2"
}

grant_on_secret() {
  patiently gcloud secrets add-iam-policy-binding "$1" \
    --member "serviceAccount:$2" --role roles/secretmanager.secretAccessor
}

store_secret() {
  exists gcloud secrets describe "$1" || gcloud secrets create "$1" --replication-policy automatic
  if ! gcloud secrets versions access latest --secret "$1" 2>/dev/null | cmp -s - "$2"; then
    gcloud secrets versions add "$1" --data-file "$2"
  fi
}

schedule_job() {
  local job=$1 cron=$2 arguments=$3 verb=create volume=()
  if [[ -n $scratch ]]; then
    volume=(--add-volume "name=scratch,type=in-memory,size-limit=$scratch"
      --add-volume-mount "volume=scratch,mount-path=/mnt/scratch" --update-env-vars TMPDIR=/mnt/scratch)
  fi
  # No retries: a run reports its own failures, and the next one fills the gap.
  gcloud run jobs deploy "$job" --region "$region" --image "$image" --command billing --args "$arguments" \
    --service-account "$runner" --set-secrets "$mounts" --labels app=billing-assets \
    --cpu "$cpus" --memory "$memory" --task-timeout 3h --max-retries 0 "${volume[@]}"
  patiently gcloud run jobs add-iam-policy-binding "$job" --region "$region" \
    --member "serviceAccount:$starter" --role roles/run.invoker
  exists gcloud scheduler jobs describe "$job" --location "$region" && verb=update
  gcloud scheduler jobs "$verb" http "$job" --location "$region" --schedule "$cron" --time-zone Etc/UTC \
    --uri "https://run.googleapis.com/v2/projects/$project/locations/$region/jobs/$job:run" \
    --http-method POST --oauth-service-account-email "$starter"
}

gcloud services enable {artifactregistry,bigquery,cloudscheduler,iam,run,secretmanager}.googleapis.com

tokens=$(dirname "$settings")/.env
if [[ -n $needs_tokens && ! -s $tokens ]] && ! exists gcloud secrets describe "$name-tokens"; then
  echo "The settings need tokens, and none are stored yet. Put them in $tokens." >&2
  exit 2
fi

for account in "$runner" "$starter" "$viewer"; do
  exists gcloud iam service-accounts describe "$account" || gcloud iam service-accounts create "${account%@*}"
done

exists gcloud artifacts repositories describe billing-assets --location "$region" ||
  gcloud artifacts repositories create billing-assets --location "$region" --repository-format docker
gcloud auth configure-docker "$region-docker.pkg.dev"
docker build --platform linux/amd64 --file "$root/deploy/Dockerfile" --tag "$image" "$root"
if ((${#carried_files[@]})); then
  # A second layer holds the user's own code and sheets, at the paths that the settings give for them.
  layer=$work/layer
  for file in "${carried_files[@]}"; do
    mkdir -p "$layer/files/$(dirname "$file")"
    cp -p "$(dirname "$settings")/$file" "$layer/files/$file"
  done
  printf 'FROM %s\nCOPY --chown=1000 files /billing/\n' "$image" >"$layer/Dockerfile"
  docker build --platform linux/amd64 --tag "$image" "$layer"
fi
docker push "$image"

grant_on_project "$project" roles/bigquery.jobUser
grant_on_project "$project" roles/bigquery.jobUser "$viewer"
for dataset in "${datasets[@]}"; do
  schema="\`$project\`.\`$dataset\`"
  patiently bq --project_id "$project" --location "$location" query --nouse_legacy_sql \
    "create schema if not exists $schema options (labels = [('app', 'billing-assets')]);
     grant \`roles/bigquery.dataEditor\` on schema $schema to 'serviceAccount:$runner';
     grant \`roles/bigquery.dataViewer\` on schema $schema to 'serviceAccount:$viewer'"
done
for table in "${source_tables[@]}"; do
  patiently bq add-iam-policy-binding --member "serviceAccount:$runner" --role roles/bigquery.dataViewer "$table"
done
for watched in "${watched_projects[@]}"; do
  grant_on_project "$watched" roles/bigquery.jobUser
  grant_on_project "$watched" roles/bigquery.resourceViewer
  grant_on_project "$watched" roles/bigquery.metadataViewer
done
for source_bucket in "${source_buckets[@]}"; do
  grant_on_bucket "$source_bucket" roles/storage.objectViewer
done
if [[ -n $bucket ]]; then
  grant_on_bucket "$bucket" roles/storage.objectCreator
fi

store_secret "$name-settings" "$settings"
grant_on_secret "$name-settings" "$runner"
settings_mount=/mnt/settings/billing.toml=$name-settings:latest
mounts=$settings_mount
if [[ -s $tokens ]]; then
  # That key file stays on this machine. A job reads Cloud Storage as its own account.
  sed -E 's/^.*GOOGLE_APPLICATION_CREDENTIALS *=.*/#/' "$tokens" >"$work/tokens"
  store_secret "$name-tokens" "$work/tokens"
fi
# Deploying from a machine without the .env keeps the tokens that are already stored.
if exists gcloud secrets describe "$name-tokens"; then
  grant_on_secret "$name-tokens" "$runner"
  mounts+=,/mnt/tokens/env=$name-tokens:latest
fi

schedule_job "$name" "$full_cron" run
if [[ -n $light_source ]]; then
  schedule_job "$name-queries" "$light_cron" "run,--source,$light_source"
elif exists gcloud scheduler jobs describe "$name-queries" --location "$region"; then
  gcloud scheduler jobs delete "$name-queries" --location "$region"
fi

# The dashboard's account can only read, and has none of the vendors' tokens. Its own token is made once.
dashboard=$name-dashboard
if [[ -z $(gcloud secrets versions list "$dashboard" --limit 1 --format 'value(name)' 2>/dev/null) ]]; then
  "$python" -c 'import secrets; print(secrets.token_hex(32))' >"$work/token"
  store_secret "$dashboard" "$work/token"
fi
grant_on_secret "$dashboard" "$viewer"
grant_on_secret "$name-settings" "$viewer"
gcloud run deploy "$dashboard" --region "$region" --image "$image" --no-allow-unauthenticated \
  --command billing --args serve,--host,0.0.0.0,--port,8080 --port 8080 --service-account "$viewer" \
  --set-secrets "$settings_mount,BILLING_ADMIN_TOKEN=$dashboard:latest" --labels app=billing-assets \
  --cpu 1 --memory 1Gi --max-instances 1

cat <<END
Deployed.
To run it now:        gcloud run jobs execute $name --project $project --region $region --wait
To see the dashboard: gcloud run services proxy $dashboard --project $project --region $region
For its token:        gcloud secrets versions access latest --secret $dashboard --project $project
END
