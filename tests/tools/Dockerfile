# A workspace of the Coder double. Like Coder's agent, its SSH server asks for no credential.
FROM openflows-workspace
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openssh-server \
    && mkdir -p /run/sshd && passwd --delete root \
    && printf '%s\n' 'PermitRootLogin yes' 'PermitEmptyPasswords yes' 'UsePAM no' > /etc/ssh/sshd_config
