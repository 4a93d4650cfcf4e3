/* Prints a line for each Vulkan device. */

#include <stdio.h>
#include <vulkan/vulkan.h>

int main(void) {
  const VkInstanceCreateInfo about = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
  VkInstance instance;
  VkPhysicalDevice devices[64];
  uint32_t count = sizeof devices / sizeof *devices;
  if (vkCreateInstance(&about, NULL, &instance) != VK_SUCCESS)
    return 0;
  if (vkEnumeratePhysicalDevices(instance, &count, devices) < 0)
    count = 0;
  for (uint32_t i = 0; i < count; ++i) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(devices[i], &properties);
    printf("device %s\n", properties.deviceName);
  }
  vkDestroyInstance(instance, NULL);
  return 0;
}
