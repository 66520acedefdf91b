/** The modules of the first bundle that the second one uses. build.mjs makes it. */
declare module "shared" {
  const modules: unknown[];
  export default modules;
}
