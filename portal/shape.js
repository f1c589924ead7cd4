// What a form's nodes and CPUs mean for a request that speaks of tasks: the same as the options
// --nodes and --cpus of `grid submit`.

/**
 * @param {JobRequest} request
 * @param {number} nodes
 * @param {number} each Tasks on a node
 */
function spread(request, nodes, each) {
    return { ...request, nodes, tasks: nodes * each, tasks_per_node: each };
}

/**
 * @param {JobRequest} request
 * @param {number} nodes
 */
function withNodes(request, nodes) {
    const { tasks = 1, tasks_per_node: each } = request;
    if (request.nodes) return spread(request, nodes, Math.ceil(tasks / request.nodes));
    return each || tasks <= nodes ? spread(request, nodes, each || 1) : { ...request, nodes };
}

/**
 * Several tasks on each node keep their size, if it divides the CPUs.
 * @param {JobRequest} request
 * @param {number} cpus On each node
 */
function withCpus(request, cpus) {
    const { tasks = 1, cpus_per_task: size = 1 } = request;
    const nodes = request.nodes ?? 1;
    if (tasks > nodes && cpus % size === 0) return spread(request, nodes, cpus / size);
    return { ...(tasks === 1 ? request : spread(request, nodes, 1)), cpus_per_task: cpus };
}

/**
 * @param {JobRequest} request
 * @param {number} nodes 0 leaves it as it is, and so for `cpus`
 * @param {number} cpus
 * @returns {JobRequest}
 */
export function reshape(request, nodes, cpus) {
    const sized = cpus ? withCpus(request, cpus) : request;
    return nodes ? withNodes(sized, nodes) : sized;
}
