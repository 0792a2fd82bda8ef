"""The options of each runner, as its own help lists them. A `=` at the end marks one that takes a value.

Those under FINDING have a say in which version is found, so a look-up gets them too. An option that is not
listed costs a pin, and one that is listed wrongly may pin another package.
"""

NPM_FINDING = """--registry= --reg= --userconfig= --globalconfig= --before= --min-release-age=
    --min-release-age-exclude= --tag= --ca= --cafile= --cert= --key= --strict-ssl --no-strict-ssl --proxy=
    --https-proxy= --noproxy= --local-address= --replace-registry-host= --_auth= --engine-strict"""
NPM = """-y --yes --no-yes --no -c= --call= -q --quiet -s --silent --verbose -d --dd --ddd --loglevel=
    --logs-dir= --logs-max= --cache= --cache-min= --cache-max= --offline --prefer-offline --prefer-online
    --prefer-dedupe --node-options= --node-gyp= -C= --prefix= -w= --workspace= --ws --workspaces
    --no-workspaces --include-workspace-root --script-shell= --shell= --fetch-retries= --fetch-timeout=
    --fetch-retry-factor= --fetch-retry-mintimeout= --fetch-retry-maxtimeout= --maxsockets= --user-agent=
    --omit= --include= --only= --also= --production --optional --no-optional --os= --cpu= --libc=
    --install-strategy= --install-links --legacy-peer-deps --strict-peer-deps --bin-links --no-bin-links
    --ignore-scripts --foreground-scripts --allow-scripts= --strict-allow-scripts --allow-git=
    --allow-remote= --allow-file= --allow-directory= --dangerously-allow-all-scripts -f --force -g --global
    --audit --no-audit --audit-level= --fund --no-fund --update-notifier --no-update-notifier --progress
    --no-progress --no-color --unicode --no-unicode --timing --package-lock --no-package-lock --save
    --no-save --umask= --otp= --auth-type= --scope= --location="""
NPX = f"{NPM} --color --no-install --ignore-existing"

BUN_FINDING = "--registry= --ca= --cafile= --minimum-release-age="
BUN = """-b --bun -y --yes --no-install --cwd= --env-file= --use-system-ca --use-openssl-ca --use-bundled-ca
    --trust --ignore-scripts --verbose --silent"""

PNPM_FINDING = "--registry= --https-proxy= --http-proxy= --no-proxy= --npmrc-auth-file="
PNPM = """--allow-build= --reporter= --loglevel= -C= --dir= --store-dir= --state-dir= --cpu= --os= --libc= -y
    --yes -s --silent --env-file= --ignore-workspace --color --no-color --no-progress --stream --use-stderr
    --aggregate-output -w --workspace-root"""

YARN = "-q --quiet"

UV_FINDING = """--index= --default-index= -i= --index-url= --extra-index-url= -f= --find-links= --no-index
    --index-strategy= --keyring-provider= --allow-insecure-host= --trusted-host= --config-file= --no-config
    --native-tls --system-certs --directory= -p= --python= --python-platform= --python-preference=
    --managed-python --no-managed-python --no-python-downloads --prerelease= --prerelease-package= --pre
    --resolution= --exclude-newer= --exclude-newer-package= --no-build"""
UV = """--with-editable= --with-requirements= --isolated --env-file= --no-env-file -U --upgrade -P=
    --upgrade-package= --upgrade-group= --fork-strategy= --no-sources --no-sources-package= --reinstall
    --force-reinstall --reinstall-package= --link-mode= --compile-bytecode -C= --config-setting=
    --config-settings= --config-settings-package= --no-build-isolation --no-build-isolation-package=
    --no-build-package= --no-binary --no-binary-package= --require-build-hashes --no-require-build-hashes -n
    --no-cache --no-cache-dir --cache-dir= --refresh --refresh-package= -q --quiet -v --verbose --color=
    --no-color --offline --no-progress --preview --preview-features="""
UVX_FINDING = f"{UV_FINDING} -c= --constraints= --constraint= --overrides= --override= --torch-backend="
UVX = f"{UV} -b= --build-constraints= --build-constraint= --lfs --project="
UV_RUN_FINDING = f"{UV_FINDING} --project="
UV_RUN = f"""{UV} --extra= --all-extras --no-extra= --dev --no-dev --only-dev --group= --no-group=
    --no-default-groups --only-group= --all-groups -m --module --no-editable --no-editable-package= --exact
    --active --no-sync --locked --frozen -s --script --gui-script --all-packages --package= --no-project"""

PIPX_FINDING = "-i= --index-url="
PIPX = """-q --quiet -v --verbose --skip-maintenance --global --no-cache --refresh --no-path-check
    --python-args= --path --pypackages --python= --fetch-python= --fetch-missing-python
    --system-site-packages -e --editable --pip-args= --cooldown= --backend="""

_CONTAINER = """-d --detach -i --interactive -t --tty -P --publish-all -q --quiet --rm --init --privileged
    --read-only --sig-proxy --no-healthcheck --oom-kill-disable --disable-content-trust --add-host=
    --annotation= -a= --attach= --blkio-weight= --blkio-weight-device= --cap-add= --cap-drop=
    --cgroup-parent= --cgroupns= --cidfile= --cpu-period= --cpu-quota= --cpu-rt-period= --cpu-rt-runtime= -c=
    --cpu-shares= --cpus= --cpuset-cpus= --cpuset-mems= --detach-keys= --device= --device-cgroup-rule=
    --device-read-bps= --device-read-iops= --device-write-bps= --device-write-iops= --dns= --dns-option=
    --dns-search= --entrypoint= -e= --env= --env-file= --expose= --gpus= --group-add= --health-cmd=
    --health-interval= --health-retries= --health-start-period= --health-timeout= -h= --hostname= --ip=
    --ip6= --ipc= -l= --label= --label-file= --link-local-ip= --log-driver= --log-level= --log-opt=
    --mac-address= -m= --memory= --memory-reservation= --memory-swap= --memory-swappiness= --mount= --name=
    --net= --network= --network-alias= --oom-score-adj= --pid= --pids-limit= --platform= -p= --publish=
    --pull= --restart= --runtime= --security-opt= --shm-size= --stop-signal= --stop-timeout= --storage-opt=
    --sysctl= --tmpfs= --ulimit= -u= --user= --userns= --uts= -v= --volume= --volumes-from= -w= --workdir="""
DOCKER_FINDING = "--config="
DOCKER = f"""{_CONTAINER} --use-api-socket --cpu-count= --cpu-percent= --domainname= --health-start-interval=
    --io-maxbandwidth= --io-maxiops= --isolation= --link= --volume-driver= --context= -D --debug -H= --host=
    --tls --tlsverify --tlscacert= --tlscert= --tlskey="""
PODMAN_FINDING = "--authfile= --cert-dir= --creds= --tls-verify"
PODMAN = f"""{_CONTAINER} --arch= --os= --variant= --cgroup-conf= --cgroups= --env-host --env-merge=
    --unsetenv= --unsetenv-all --gidmap= --uidmap= --subgidname= --subuidname= --hostuser= --http-proxy
    --image-volume= --init-path= --no-hosts --passwd --pidfile= --pod= --read-only-tmpfs --replace
    --requires= --rmi --sdnotify= --secret= --systemd= --timeout= --tz= --umask= --cgroup-manager=
    --connection= --events-backend= --identity= -r --remote --root= --runroot= --storage-driver= --url="""
