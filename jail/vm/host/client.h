/* What stands for a VM's command in its jail on the host. */
#pragma once

/* Takes vm_describe's descriptor. It runs until the launcher has heard the end, and kills it. */
_Noreturn void client_main(int job_fd);
